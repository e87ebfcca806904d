#nullable enable
using System;
using System.Diagnostics;
using System.Globalization;
using System.Linq;
using System.Net.Http;
using System.Security.Cryptography;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace FleetLedger
{
    /// <summary>
    /// A game server's calls, over the JSON API. Make one and share it between threads.
    ///
    /// A call copies its request and returns at once. The rest happens on the thread pool, where it
    /// is sent again, unchanged, until it is answered or Timeout has passed. The calls themselves
    /// are in Generated.cs.
    /// </summary>
    public sealed partial class LedgerClient : IDisposable
    {
        private static readonly TimeSpan FirstPause = TimeSpan.FromMilliseconds(50);
        private static readonly TimeSpan LongestPause = TimeSpan.FromSeconds(2);
        // From the server or from a proxy in front of it. They say nothing about the outcome.
        private static readonly int[] RetriedStatuses = { 408, 429, 499, 502, 503, 504 };

        private readonly HttpClient http;
        private readonly string url;
        private readonly string nonce = NewNonce();
        private volatile string token = "";
        private volatile bool isDisposed;
        private TimeSpan timeout = TimeSpan.FromSeconds(30);
        private TimeSpan attemptTimeout = TimeSpan.FromSeconds(10);

        /// <param name="url">Of the JSON port, such as https://ledger.internal:8080.</param>
        /// <param name="token">The game server's token, or a code for ExchangeCodeAsync.</param>
        /// <param name="handler">For a private authority, a client certificate or tracing.</param>
        public LedgerClient(string url, string token, HttpMessageHandler? handler = null)
        {
            if (!Uri.TryCreate(url, UriKind.Absolute, out var uri)
                || (uri.Scheme != Uri.UriSchemeHttps && uri.Scheme != Uri.UriSchemeHttp))
                throw new ArgumentException("it must start with https:// or http://", nameof(url));
            this.url = uri.AbsoluteUri.TrimEnd('/');
            SetToken(token);
            handler ??= new HttpClientHandler
            {
                AllowAutoRedirect = false,
                UseCookies = false,
                UseProxy = !uri.IsLoopback,
            };
            http = new HttpClient(handler) { Timeout = System.Threading.Timeout.InfiniteTimeSpan };
        }

        /// <summary>How long a call keeps trying before it throws OutcomeUnknownException.</summary>
        public TimeSpan Timeout { get => timeout; set => timeout = Checked(value); }

        /// <summary>How long one attempt may take.</summary>
        public TimeSpan AttemptTimeout { get => attemptTimeout; set => attemptTimeout = Checked(value); }

        /// <summary>Attempts from now on use this token.</summary>
        public void SetToken(string token)
        {
            // Tokens are often read from a file that ends in a newline.
            token = (token ?? throw new ArgumentNullException(nameof(token))).Trim();
            if (token.Any(c => c <= ' ' || c > '~'))
                throw new ArgumentException("a token is printable ASCII", nameof(token));
            this.token = token;
        }

        /// <summary>
        /// For a client that was given a match's code as its token. From then on it uses the real
        /// token. After an unknown outcome, call it again on the same client.
        /// </summary>
        public async Task<ExchangeCodeResponse> ExchangeCodeAsync(CancellationToken cancel = default)
        {
            var request = new ExchangeCodeRequest { Nonce = nonce };
            var reply = await ExchangeCodeAsync(request, cancel).ConfigureAwait(false);
            SetToken(reply.Token);
            return reply;
        }

        /// <summary>Calls that are under way end with OutcomeUnknownException.</summary>
        public void Dispose()
        {
            isDisposed = true;
            http.Dispose();
        }

        private Task<T> Call<T>(string path, string json, Func<object, T> read, CancellationToken cancel)
        {
            if (isDisposed) throw new ObjectDisposedException(nameof(LedgerClient));
            // Even an asynchronous HttpClient call may look up a name or a proxy before it returns.
            return Task.Run(() => SendUntilAnswered(path, json, read, cancel), cancel);
        }

        private async Task<T> SendUntilAnswered<T>(
            string path, string json, Func<object, T> read, CancellationToken cancel)
        {
            var id = Guid.NewGuid();
            // Older runtimes seed by the clock, and a fleet must not retry in step.
            var random = new Random(id.GetHashCode());
            var clock = Stopwatch.StartNew();
            string requestId = id.ToString("N");
            string? cause = null;
            TimeSpan pause = FirstPause, left;
            while (!isDisposed && (left = Timeout - clock.Elapsed) > TimeSpan.Zero)
            {
                try
                {
                    var limit = Shorter(left, AttemptTimeout);
                    using var reply = await Post(path, json, requestId, limit, cancel);
                    string body = Encoding.UTF8.GetString(await reply.Content.ReadAsByteArrayAsync());
                    int status = (int)reply.StatusCode;
                    if (status == 200) return read(JsonParser.Parse(body));
                    if (!RetriedStatuses.Contains(status))
                        throw Failure(reply, MessageIn(body), cause != null, requestId);
                    cause = $"HTTP {status}: {MessageIn(body)}";
                }
                // Runtimes differ in what they throw for a connection that breaks.
                catch (Exception error) when (error is not LedgerException)
                {
                    cancel.ThrowIfCancellationRequested();
                    bool timedOut = error is OperationCanceledException;
                    cause = timedOut ? "no reply" : error.GetBaseException().Message;
                }
                var wait = TimeSpan.FromTicks((long)(pause.Ticks * (1 + random.NextDouble()) / 2));
                if (clock.Elapsed + wait >= Timeout) break;
                await Task.Delay(wait, cancel);
                pause = Shorter(pause + pause, LongestPause);
            }
            string end = isDisposed ? "the client was disposed" : "no answer before the timeout";
            throw new OutcomeUnknownException($"{end}; {cause ?? "nothing was sent"}", requestId);
        }

        /// <summary>Gives the reply once all of its body has come.</summary>
        private async Task<HttpResponseMessage> Post(
            string path, string json, string requestId, TimeSpan limit, CancellationToken cancel)
        {
            using var attempt = CancellationTokenSource.CreateLinkedTokenSource(cancel);
            attempt.CancelAfter(limit);
            using var request = new HttpRequestMessage(HttpMethod.Post, url + path);
            request.Content = new StringContent(json, Encoding.UTF8, "application/json");
            request.Headers.ExpectContinue = false;
            if (token != "") request.Headers.Add("Authorization", "Bearer " + token);
            request.Headers.Add("X-Request-Id", requestId);
            long milliseconds = (long)Math.Ceiling(limit.TotalMilliseconds);
            request.Headers.Add("Connect-Timeout-Ms", milliseconds.ToString(CultureInfo.InvariantCulture));
            return await http.SendAsync(request, attempt.Token);
        }

        private static LedgerException Failure(
            HttpResponseMessage reply, string message, bool afterUnknown, string requestId)
        {
            if (!reply.Headers.TryGetValues("fleetledger-reason", out var names))
                return new OutcomeUnknownException($"HTTP {(int)reply.StatusCode}: {message}", requestId);
            string name = names.First();
            var reason = Enums.ReadReason("REASON_" + name);
            return new RefusalException(reason, $"{name}: {message}", afterUnknown, requestId);
        }

        private static string MessageIn(string body)
        {
            try
            {
                var members = FromJson.Object(JsonParser.Parse(body));
                return members.TryGetValue("message", out var text) ? FromJson.String(text) : "";
            }
            catch (FormatException)
            {
                return "the reply is not the ledger's";
            }
        }

        private static string NewNonce()
        {
            var bytes = new byte[32];
            using (var random = RandomNumberGenerator.Create()) random.GetBytes(bytes);
            return Convert.ToBase64String(bytes);
        }

        private static TimeSpan Checked(TimeSpan value) =>
            value > TimeSpan.Zero && value <= TimeSpan.FromDays(1)
                ? value
                : throw new ArgumentOutOfRangeException(nameof(value), "above zero, and at most a day");

        private static TimeSpan Shorter(TimeSpan a, TimeSpan b) => a < b ? a : b;
    }
}
