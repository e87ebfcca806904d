"""The API over gRPC and as JSON over HTTP."""
