// A game server that sells the first offers of the catalogue to one player. It reads the protos at
// start, so nothing is generated.
//
//   npm install
//   LEDGER_TOKEN=<a game-server token> node game_server.js <player>

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const { LEDGER_ADDRESS = "127.0.0.1:50051", LEDGER_TOKEN } = process.env;
const [buyerId] = process.argv.slice(2);
if (!LEDGER_TOKEN || !buyerId) {
  console.error("usage: LEDGER_TOKEN=<a game-server token> node game_server.js <player>");
  process.exit(2);
}

const definition = protoLoader.loadSync("fleetledger/v1/ledger.proto", {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  longs: String, // A JavaScript number cannot hold every int64.
  enums: String,
  defaults: true,
});
const { LedgerService } = grpc.loadPackageDefinition(definition).fleetledger.v1;
// docs/other-languages.md gives the reason for each.
const CHANNEL_OPTIONS = {
  "grpc.service_config": '{"loadBalancingConfig": [{"round_robin": {}}]}',
  "grpc.keepalive_time_ms": 10000,
  "grpc.keepalive_timeout_ms": 5000,
  "grpc.keepalive_permit_without_calls": 1,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 2000,
  "grpc.dns_min_time_between_resolutions_ms": 2000,
  "grpc.max_receive_message_length": 67108864,
  "grpc.use_local_subchannel_pool": 1,
};
const connect = () =>
  new LedgerService(LEDGER_ADDRESS, grpc.credentials.createInsecure(), CHANNEL_OPTIONS);
let ledger = connect();
const credentials = new grpc.Metadata();
credentials.set("authorization", `Bearer ${LEDGER_TOKEN}`);

const { UNAVAILABLE, RESOURCE_EXHAUSTED, DEADLINE_EXCEEDED, CANCELLED } = grpc.status;
const OUTCOME_UNKNOWN = [UNAVAILABLE, RESOURCE_EXHAUSTED, DEADLINE_EXCEEDED, CANCELLED];
const MOST_ATTEMPTS = 8;

// A new channel leaves out a frozen replica. If it cannot connect, the old one may still work.
async function reconnect() {
  let spare = connect();
  const error = await new Promise((resolve) => spare.waitForReady(Date.now() + 2_000, resolve));
  if (!error) [ledger, spare] = [spare, ledger];
  spare.close();
}

// Sends the same request until it is answered. Its ids make a repeat a replay.
async function call(method, request) {
  for (let attempt = 1; ; attempt++) {
    const send = promisify(ledger[method]).bind(ledger);
    try {
      return await send(request, credentials, { deadline: Date.now() + 10_000 });
    } catch (error) {
      if (!OUTCOME_UNKNOWN.includes(error.code) || attempt === MOST_ATTEMPTS) throw error;
      if (error.code === DEADLINE_EXCEEDED) await reconnect();
      await sleep(Math.random() * 50 * 2 ** attempt);
    }
  }
}

// The sale states the price that the player saw. The offer decides the sellers and the items.
async function sell(orderId, { sku, currency, priceMicros }) {
  const sale = { orderId, buyerId, currency, amountMicros: priceMicros, sku };
  try {
    const { confirmation } = await call("Record", { sale });
    // A replayed order may have been refunded since, so look for ORDER_STATE_PAID.
    const { orderState, replayed, availableMicros } = confirmation;
    console.log(`${sku}: ${orderState}${replayed ? ", replayed" : ""}, ${availableMicros} left`);
  } catch (error) {
    const [reason] = error.metadata?.get("fleetledger-reason") ?? [];
    if (!reason) throw error;
    console.log(`${sku}: refused, ${reason}`);
  }
}

const { listings } = await call("ListOffers", { pageSize: 3 });
for (const [click, { offer }] of listings.entries()) {
  await sell(`click-${click}`, offer);
  await sell(`click-${click}`, offer); // As after a lost reply.
}

const { sessions } = await call("Settle", {});
for (const { movementCount } of sessions) console.log(`settled ${movementCount} sales`);

const refund = await call("Refund", { refundId: "undo", order: { buyerId, orderId: "click-0" } });
console.log(`refunded ${refund.refundedMicros}`);
ledger.close();
