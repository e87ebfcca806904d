// Uses the client as test_csharp.py asks, and prints what it sees.
#nullable disable
using System;
using System.Globalization;
using System.Threading.Tasks;
using FleetLedger;
using static System.Console;

var odd = (CultureInfo)CultureInfo.InvariantCulture.Clone();
(odd.NumberFormat.NumberDecimalSeparator, odd.NumberFormat.NegativeSign) = (",", "~");
CultureInfo.DefaultThreadCurrentCulture = odd;

using var ledger = new LedgerClient(args[1], args[0] is "fields" or "code" ? args[2] + "\n" : "token");
if (args[0] == "fields") await Fields();
else if (args[0] == "code") await Code();
else if (args[0] == "nulls") Nulls();
else await Record();

async Task Record()
{
    ledger.Timeout = TimeSpan.FromSeconds(int.Parse(args[2]));
    ledger.AttemptTimeout = TimeSpan.FromSeconds(3);
    var sale = new Sale { OrderId = "first" };
    var reply = ledger.RecordAsync(new RecordRequest { Sale = sale });
    sale.OrderId = "changed";
    WriteLine("returned");
    if (args[0] == "dispose") ledger.Dispose();
    try
    {
        var answer = (await reply).Confirmation;
        WriteLine($"{answer.OrderState} {answer.AvailableMicros}");
    }
    catch (LedgerException error)
    {
        WriteLine(Describe(error));
        WriteLine(error.RequestId);
    }
}

async Task Code()
{
    try
    {
        WriteLine((await ledger.ExchangeCodeAsync()).Scope);
        WriteLine((await ledger.ListOffersAsync(new ListOffersRequest())).Listings.Count);
    }
    catch (LedgerException error) { WriteLine(Describe(error)); }
}

void Nulls()
{
    foreach (var slip in new Action[]
    {
        () => _ = new Leg { OwnerId = null },
        () => _ = new RefundRequest { Order = null },
        () => ledger.SettleAsync(null),
        () => ledger.Timeout = System.Threading.Timeout.InfiniteTimeSpan,
        () => ledger.GetBalancesAsync(new GetBalancesRequest { OwnerIds = { null } }),
        () => ledger.ChargeAsync(new ChargeRequest { Sale = new Sale { Metadata = { ["a"] = null } } }),
    })
    {
        try { slip(); }
        catch (ArgumentException) { WriteLine("thrown"); }
    }
}

async Task Fields()
{
    var key = new OrderKey { BuyerId = "ada", OrderId = "é \"\\ 🎩" };
    var held = SaleOf(key.OrderId, "ada", 10);
    held.Metadata["big"] = "9007199254740993";
    await ledger.HoldAsync(new HoldRequest { Sale = held, Ttl = TimeSpan.FromSeconds(90.5) });
    var order = (await ledger.GetOrderAsync(new GetOrderRequest { Order = key })).Order;
    double seconds = Math.Round((order.ExpireTime - order.CreateTime).TotalSeconds, 1);
    WriteLine(FormattableString.Invariant($"{order.State} for {seconds} s, {order.Sale.OrderId == key.OrderId}"));

    await ledger.CaptureAsync(new CaptureRequest { Order = key, AmountMicros = 7 });
    order = (await ledger.ListOrdersAsync(new ListOrdersRequest { PageSize = 1 })).Orders[0];
    WriteLine($"{order.State} {order.PaidMicros} {order.Sale.Metadata["big"]}");
    var part = await ledger.RefundAsync(new RefundRequest { RefundId = "a", Order = key, AmountMicros = 2 });
    var rest = await ledger.RefundAsync(new RefundRequest { RefundId = "b", Order = key });
    WriteLine($"refunded {part.RefundedMicros}, then {rest.RefundedMicros}");

    var potions = SaleOf("potions", "ada", 5_000_000);
    potions.Sku = "potions";
    var batch = new BatchRecordRequest();
    batch.Requests.Add(new RecordRequest { Sale = potions });
    batch.Requests.Add(new RecordRequest { Sale = SaleOf("other", "stranger", 1) });
    var results = (await ledger.BatchRecordAsync(batch)).Results;
    WriteLine($"{results[0].Confirmation.OrderState} {results[1].Refusal.Reason}");

    var rake = new Transfer { TransferId = "rake" };
    rake.Legs.Add(new Leg { OwnerId = "ada", Currency = "GEM", AmountMicros = -3 });
    rake.Legs.Add(new Leg { OwnerId = "", Currency = "GEM", AmountMicros = 3 });
    var moved = await ledger.RecordAsync(new RecordRequest { Transfer = rake });
    WriteLine($"transfer {moved.Confirmation.Replayed}");
    var sip = new ConsumeRequest { ConsumeId = "sip", OwnerId = "ada", ItemId = "potion", Count = 1 };
    WriteLine($"{(await ledger.ConsumeAsync(sip)).Count} potions");
    var session = (await ledger.SettleAsync(new SettleRequest())).Sessions[0];
    WriteLine($"{session.State} {session.HeadHash.Length}");

    // An amount of zero must not become "all", nor half of a surrogate pair another id.
    var nothing = new RefundRequest { RefundId = "c", AmountMicros = 0 };
    nothing.Order = new OrderKey { BuyerId = "ada", OrderId = "potions" };
    var broken = new ChargeRequest { Sale = SaleOf("\ud800", "ada", 1) };
    foreach (var call in new Task[] { ledger.RefundAsync(nothing), ledger.ChargeAsync(broken) })
    {
        try { await call; }
        catch (LedgerException error) { WriteLine(Describe(error)); }
    }
}

static Sale SaleOf(string orderId, string buyerId, long micros) =>
    new Sale { OrderId = orderId, BuyerId = buyerId, Currency = "GEM", AmountMicros = micros };

static string Describe(LedgerException error) =>
    error is RefusalException refusal ? $"refused {refusal.Reason} {refusal.AfterUnknown}" : "unknown";
