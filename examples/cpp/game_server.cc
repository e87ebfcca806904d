// A match that sells offers. Each line of input is a player's click: "<click id> <player> <sku>".
//
//   cmake -B build && cmake --build build
//   LEDGER_TOKEN=<a game-server token> build/game_server
//
// There is no retry loop here: gRPC sends a request again as service_config.json tells it to.

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <list>
#include <map>
#include <optional>
#include <random>
#include <sstream>
#include <string>

#include "fleetledger/v1/ledger.grpc.pb.h"
#include "service_config.h"

namespace fl = fleetledger::v1;
using Stub = fl::LedgerService::Stub;
using Shop = std::map<std::string, fl::Offer>;

template <typename Response>
struct Answer {
  grpc::Status status;
  Response response;
  // Set for a refusal. After any other failure the outcome is unknown.
  std::string reason;
  // Names the call in the server's log.
  std::string request_id;
};

class Ledger {
 public:
  Ledger(const std::string& address, const std::string& token) : bearer_("Bearer " + token) {
    // docs/other-languages.md gives the reason for each.
    grpc::ChannelArguments arguments;
    arguments.SetServiceConfigJSON(kServiceConfig);
    arguments.SetInt("grpc.keepalive_time_ms", 10000);
    arguments.SetInt("grpc.keepalive_timeout_ms", 5000);
    arguments.SetInt("grpc.http2.ping_timeout_ms", 5000);
    arguments.SetInt("grpc.keepalive_permit_without_calls", 1);
    arguments.SetInt("grpc.http2.max_pings_without_data", 0);
    arguments.SetInt("grpc.initial_reconnect_backoff_ms", 100);
    arguments.SetInt("grpc.max_reconnect_backoff_ms", 2000);
    arguments.SetInt("grpc.dns_min_time_between_resolutions_ms", 2000);
    arguments.SetMaxReceiveMessageSize(64 << 20);
    stub_ = fl::LedgerService::NewStub(grpc::CreateCustomChannel(address, Credentials(), arguments));
  }

  // Blocks until the call is answered or the service config gives up. Any thread may use it.
  template <typename Request, typename Response>
  Answer<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                        const Request& request) const {
    Answer<Response> answer;
    std::random_device random;
    answer.request_id = std::to_string(random()) + std::to_string(random());
    grpc::ClientContext context;
    context.AddMetadata("authorization", bearer_);
    context.AddMetadata("x-request-id", answer.request_id);
    answer.status = (*stub_.*method)(&context, request, &answer.response);
    for (const auto& [name, value] : context.GetServerTrailingMetadata()) {
      if (name == "fleetledger-reason") answer.reason.assign(value.data(), value.size());
    }
    if (!answer.status.ok() && answer.reason.empty()) {
      std::cerr << answer.status.error_message() + " (request id " + answer.request_id + ")\n";
    }
    return answer;
  }

 private:
  // TLS if LEDGER_CA names the PEM file of the server's authority.
  static std::shared_ptr<grpc::ChannelCredentials> Credentials() {
    const char* path = std::getenv("LEDGER_CA");
    if (path == nullptr) return grpc::InsecureChannelCredentials();
    std::ostringstream pem;
    if (!(pem << std::ifstream(path).rdbuf())) {
      std::cerr << "cannot read LEDGER_CA\n";
      std::exit(2);
    }
    return grpc::SslCredentials({pem.str(), "", ""});
  }

  std::string bearer_;
  std::unique_ptr<Stub> stub_;
};

// One write for a whole line, since several threads print.
void Say(const std::string& line) { std::cout << line + "\n" << std::flush; }

std::optional<Shop> FetchShop(const Ledger& ledger) {
  Shop shop;
  fl::ListOffersRequest page;
  do {
    const auto answer = ledger.Call(&Stub::ListOffers, page);
    if (!answer.status.ok()) {
      std::cerr << "cannot list the offers: " << answer.status.error_message() << "\n";
      return std::nullopt;
    }
    for (const auto& each : answer.response.listings()) shop[each.offer().sku()] = each.offer();
    page.set_page_token(answer.response.next_page_token());
  } while (!page.page_token().empty());
  return shop;
}

void Sell(const Ledger& ledger, std::string click_id, std::string player, const fl::Offer& offer) {
  fl::RecordRequest request;
  fl::Sale& sale = *request.mutable_sale();
  // The order's id comes from the click, so the same click can never be charged twice.
  sale.set_order_id(click_id);
  sale.set_buyer_id(player);
  sale.set_sku(offer.sku());
  sale.set_currency(offer.currency());
  sale.set_amount_micros(offer.price_micros());

  const auto answer = ledger.Call(&Stub::Record, request);
  const fl::Confirmation& confirmation = answer.response.confirmation();
  if (answer.status.ok()) {
    Say(click_id + (confirmation.order_state() == fl::ORDER_STATE_PAID ? ": paid" : ": not paid") +
        (confirmation.replayed() ? ", replayed, " : ", ") +
        std::to_string(confirmation.available_micros()) + " left");
  } else if (!answer.reason.empty()) {
    Say(click_id + ": refused, " + answer.reason);
  } else {
    // The player may have paid, so the purchase stays pending. It is never given a new id.
    Say(click_id + ": pending");
  }
}

int main() {
  const char* token = std::getenv("LEDGER_TOKEN");
  const char* address = std::getenv("LEDGER_ADDRESS");
  if (token == nullptr) {
    std::cerr << "usage: LEDGER_TOKEN=<a game-server token> game_server\n";
    return 2;
  }
  const Ledger ledger(address ? address : "127.0.0.1:50051", token);
  const std::optional<Shop> shop = FetchShop(ledger);
  if (!shop) return 1;
  Say(std::to_string(shop->size()) + " offers");

  // Each purchase waits on a thread of its own, so the game goes on meanwhile.
  std::list<std::future<void>> purchases;
  for (std::string line; std::getline(std::cin, line);) {
    std::string click_id, player, sku;
    if (!(std::istringstream(line) >> click_id >> player >> sku) || shop->count(sku) == 0) {
      Say("not a click on an offer");
      continue;
    }
    purchases.remove_if([](const auto& purchase) {
      return purchase.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    purchases.push_back(
        std::async(std::launch::async, Sell, std::cref(ledger), click_id, player, shop->at(sku)));
  }
  for (const auto& purchase : purchases) purchase.wait();

  const auto settled = ledger.Call(&Stub::Settle, fl::SettleRequest());
  for (const fl::Session& session : settled.response.sessions()) {
    Say("settled " + std::to_string(session.movement_count()) + " sales");
  }
  return settled.status.ok() ? 0 : 1;
}
