// Makes one purchase with the stubs that the manual's Go instructions generate.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"example.com/game/ledgerpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func main() {
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	if err != nil {
		panic(err)
	}
	ledger := ledgerpb.NewLedgerServiceClient(connection)
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+os.Args[2])
	for _, id := range []string{"click-1", "click-1", "click-2"} {
		sale := &ledgerpb.Sale{OrderId: id, BuyerId: "ada", Sku: "hat", Currency: "GEM", AmountMicros: 10_000_000}
		request := &ledgerpb.RecordRequest{Movement: &ledgerpb.RecordRequest_Sale{Sale: sale}}
		var trailers metadata.MD
		reply, err := ledger.Record(ctx, request, grpc.Trailer(&trailers))
		if err != nil {
			fmt.Println(status.Code(err), trailers.Get("fleetledger-reason"))
		} else {
			fmt.Println(reply.Confirmation.OrderState, reply.Confirmation.Replayed)
		}
	}
}
