ARG PYTHON_VERSION=3.11

FROM python:${PYTHON_VERSION}-slim AS build
WORKDIR /src
COPY . .
# pip's isolated builds ignore constraints, so the build backend is installed first.
RUN pip install --no-cache-dir -c constraints.txt hatchling \
    && pip wheel --no-cache-dir --no-build-isolation --no-deps --wheel-dir dist .
RUN python -m venv /opt/fleetledger \
    && /opt/fleetledger/bin/pip install --no-cache-dir -c constraints.txt "$(echo dist/*.whl)[parquet,tracing]"

FROM python:${PYTHON_VERSION}-slim
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin fleetledger
COPY --from=build /opt/fleetledger /opt/fleetledger
# Listening beyond loopback still needs a certificate or FLEETLEDGER_ALLOW_PLAINTEXT.
ENV PATH=/opt/fleetledger/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    FLEETLEDGER_LISTEN=0.0.0.0:50051 \
    FLEETLEDGER_HTTP_LISTEN=0.0.0.0:8080 \
    FLEETLEDGER_OPS_LISTEN=0.0.0.0:9464
# Numeric, or Kubernetes cannot tell that the user is not root.
USER 10001:10001
EXPOSE 50051 8080 9464
ENTRYPOINT ["fleetledger"]
CMD ["serve"]
