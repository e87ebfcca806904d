// A match that sells offers. Each line of input is a player's click: "<click id> <player> <sku>".
//
//   LEDGER_TOKEN=<a game-server token> dotnet run

using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using FleetLedger;

string? token = Environment.GetEnvironmentVariable("LEDGER_TOKEN");
if (token == null)
{
    Console.Error.WriteLine("usage: LEDGER_TOKEN=<a game-server token> dotnet run");
    return 2;
}
string url = Environment.GetEnvironmentVariable("LEDGER_URL") ?? "http://127.0.0.1:8080";
using var ledger = new LedgerClient(url, token);

// The loading screen: fetch the shop.
var shop = new Dictionary<string, Offer>();
var page = new ListOffersRequest();
do
{
    var reply = await ledger.ListOffersAsync(page);
    foreach (var listing in reply.Listings) shop[listing.Offer.Sku] = listing.Offer;
    page.PageToken = reply.NextPageToken;
} while (page.PageToken != "");
Console.WriteLine($"{shop.Count} offers");

var clicks = new ConcurrentQueue<string>();
var network = Task.Run(() =>
{
    while (Console.ReadLine() is string line) clicks.Enqueue(line);
});

// The frames. None of them waits for the ledger.
var purchases = new List<(Sale Sale, Task<RecordResponse> Reply)>();
while (!network.IsCompleted || !clicks.IsEmpty || purchases.Count > 0)
{
    while (clicks.TryDequeue(out string? click)) OnClick(click);
    foreach (var purchase in purchases.FindAll(each => each.Reply.IsCompleted))
    {
        purchases.Remove(purchase);
        OnAnswer(purchase.Sale, purchase.Reply);
    }
    Thread.Sleep(16);
}

foreach (var session in (await ledger.SettleAsync(new SettleRequest())).Sessions)
    Console.WriteLine($"settled {session.MovementCount} sales");
return 0;

void OnClick(string click)
{
    string[] words = click.Split(' ');
    if (words.Length != 3 || !shop.TryGetValue(words[2], out Offer? offer))
    {
        Console.WriteLine("not a click on an offer");
        return;
    }
    // The order's id comes from the click, so the same click can never be charged twice.
    Sell(new Sale
    {
        OrderId = words[0],
        BuyerId = words[1],
        Sku = offer.Sku,
        Currency = offer.Currency,
        AmountMicros = offer.PriceMicros,
    });
}

void Sell(Sale sale) => purchases.Add((sale, ledger.RecordAsync(new RecordRequest { Sale = sale })));

void OnAnswer(Sale sale, Task<RecordResponse> reply)
{
    try
    {
        var answer = reply.GetAwaiter().GetResult().Confirmation;
        string state = answer.OrderState == OrderState.Paid ? "paid" : "not paid";
        string replayed = answer.Replayed ? ", replayed" : "";
        Console.WriteLine($"{sale.OrderId}: {state}{replayed}, {answer.AvailableMicros} left");
    }
    catch (RefusalException refusal)
    {
        Console.WriteLine($"{sale.OrderId}: refused, {refusal.Reason}");
    }
    catch (OutcomeUnknownException unknown)
    {
        // The player may have paid, so the purchase stays pending. It is never given a new id.
        Console.WriteLine($"{sale.OrderId}: pending");
        Console.Error.WriteLine(unknown.Message);
    }
}
