#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Caucus
{
    /// <summary>Talks to a Caucus gateway. Its callbacks run in the caller's context, such as Unity's main thread.</summary>
    public sealed class Client
    {
        // In seconds.
        const double Hold = 10; // short, because a game that dies keeps its ticket for this and a lease
        const double LeastHold = 0.5;
        const double ReplyWithin = Hold + 20; // a gateway may spend 15 on a failover
        const double WithdrawWithin = 5;
        const double FirstPause = 0.1, LongestPause = 2;

        static readonly HttpClient Shared = new();
        readonly HttpClient http;
        readonly Uri root;

        /// <summary>The URL is such as "https://match.example.com". Give an HttpClient to trust a private certificate.</summary>
        public Client(string url, HttpClient? http = null) => (root, this.http) = (new Uri(url.TrimEnd('/') + "/v1/"), http ?? Shared);

        /// <summary>Gives the current pass or credentials, for each request.</summary>
        public Func<string>? Token { get; set; }
        /// <summary>Hears why a request will be sent again.</summary>
        public Action<RefusalException>? OnRetry { get; set; }

        // Returns a client that shows this token in place of its own, unless it is empty.
        internal Client Showing(string token)
        {
            if (token == "") return this;
            var copy = (Client)MemberwiseClone();
            copy.Token = () => token;
            return copy;
        }

        /// <summary>
        /// Registers, and returns the ticket once it has ended. If it is cancelled or the pass expires, it withdraws the
        /// ticket and throws, unless the match came first. Without onReadyCheck, every match is accepted.
        /// </summary>
        public async Task<Ticket> FindAsync(string queue, Registration registration, Action<Ticket>? onQueued = null,
            Func<ReadyCheck, CancellationToken, Task<bool>>? onReadyCheck = null, CancellationToken cancel = default)
        {
            var request = registration.ToJson();
            request["ticket"] = registration.Ticket ?? Guid.NewGuid().ToString("N"); // so that no repeat makes a second ticket
            request["wait"] = onQueued == null ? Hold : 0;
            while (true)
            {
                try
                {
                    var held = Stopwatch.StartNew();
                    var ticket = new Ticket(await AskAsync($"register/{queue}", request, cancel));
                    if (ticket.State != "queued") return ticket;
                    onQueued?.Invoke(ticket);
                    if (ticket.ReadyCheck is { Accepted: false } check)
                    {
                        if (onReadyCheck != null && !await onReadyCheck(check, cancel)) return await WithdrawAsync(queue, request["ticket"]);
                        request["accept"] = check.Match;
                    }
                    else if (request["wait"].Number > 0)
                    {
                        // Two games that hold one ticket release each other's requests, and must not spin.
                        await Sleep(LeastHold - held.Elapsed.TotalSeconds, cancel);
                    }
                    request["wait"] = Hold;
                }
                catch (RefusalException refusal) when (registration.Ticket == null && NamesAnotherTicket(refusal, queue, request["ticket"].Text))
                {
                    request["ticket"] = refusal.Details["ticket"]; // a game that was restarted takes over the ticket that it left
                }
                catch (Exception error) when (error is not RefusalException { Code: not "pass_expired" })
                {
                    try
                    {
                        if (await WithdrawAsync(queue, request["ticket"]) is { State: "matched", Reason: "" } last) return last;
                    }
                    catch (Exception failed) when (failed is RefusalException or OperationCanceledException)
                    {
                        // Its lease lapses.
                    }
                    throw;
                }
            }
        }

        static bool NamesAnotherTicket(RefusalException refusal, string queue, string own) =>
            refusal.Code == "already_queued" && refusal.Details["ticket"].Text != own &&
            queue.Equals(refusal.Details["queue"].Text, StringComparison.OrdinalIgnoreCase);

        async Task<Ticket> WithdrawAsync(string queue, Json ticket)
        {
            using var deadline = Within(WithdrawWithin, CancellationToken.None);
            return new Ticket(await AskAsync($"cancel/{queue}", new Json { ["ticket"] = ticket }, deadline.Token));
        }

        /// <summary>Returns the ticket of the match that the player is in, or null.</summary>
        public async Task<Ticket?> RejoinAsync(string player, CancellationToken cancel = default)
        {
            try
            {
                return new Ticket(await AskAsync("rejoin", new Json { ["player"] = player }, cancel));
            }
            catch (RefusalException refusal) when (refusal.Code == "unknown_ticket")
            {
                return null;
            }
        }

        public async Task<IReadOnlyList<Datacenter>> DatacentersAsync(CancellationToken cancel = default) =>
            (await AskAsync("datacenters", new Json(), cancel))["datacenters"].Items.Select(json => new Datacenter(json)).ToList();

        /// <summary>Makes any request, by its path after /v1/. It outlasts any outage, unless it is cancelled.</summary>
        public async Task<Json> AskAsync(string path, Json body, CancellationToken cancel = default)
        {
            var url = new Uri(root, string.Join("/", path.Split('/').Select(Uri.EscapeDataString)));
            for (var pause = FirstPause; ; pause = Math.Min(2 * pause, LongestPause))
            {
                var reply = await PostAsync(url, body, cancel);
                if (reply["error"].IsNull) return reply;
                var refusal = new RefusalException(reply["error"]);
                if (refusal.Code != "busy") throw refusal;
                OnRetry?.Invoke(refusal);
                var jitter = new Random(Guid.NewGuid().GetHashCode()).NextDouble(); // Unity seeds by the clock, which players share
                await Sleep(Math.Max(refusal.Details["retry_after"].Number, pause) * (1 + jitter), cancel);
            }
        }

        // Reads a lost connection, or a load balancer's error page, as "busy".
        async Task<Json> PostAsync(Uri url, Json body, CancellationToken cancel)
        {
            using var deadline = Within(ReplyWithin, cancel);
            using var request = new HttpRequestMessage(HttpMethod.Post, url) { Content = new StringContent(body.ToString(), Encoding.UTF8, "application/json") };
            if (Token != null) request.Headers.Authorization = new AuthenticationHeaderValue("Bearer", Token().Trim());
            var (status, cause) = (0, "");
            try
            {
                using var response = await http.SendAsync(request, deadline.Token);
                (status, cause) = ((int)response.StatusCode, $"status {(int)response.StatusCode}");
                var reply = Json.Parse(await response.Content.ReadAsStringAsync());
                if (response.IsSuccessStatusCode || reply["error"]["code"].Text != "") return reply;
            }
            catch (Exception error) when (error is HttpRequestException or IOException or System.Net.WebException or OperationCanceledException or FormatException)
            {
                cancel.ThrowIfCancellationRequested();
                if (status == 0) cause = error.GetBaseException().Message;
            }
            var wrongPlace = status is >= 300 and < 500 and not (408 or 429);
            return new Json { ["error"] = new Json { ["code"] = wrongPlace ? "bad_reply" : "busy", ["message"] = $"no reply from {url}: {cause}" } };
        }

        internal static CancellationTokenSource Within(double seconds, CancellationToken cancel)
        {
            var source = CancellationTokenSource.CreateLinkedTokenSource(cancel);
            source.CancelAfter(TimeSpan.FromSeconds(seconds));
            return source;
        }

        internal static Task Sleep(double seconds, CancellationToken cancel) => Task.Delay(TimeSpan.FromSeconds(Math.Max(0, seconds)), cancel);
    }
}
