// Runs one command of the conformance suite with the C# client. README.md has the commands.
using System.Globalization;
using Caucus;

// A game runs in its player's culture, where a number may be written 1,5.
var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
culture.NumberFormat.NumberDecimalSeparator = ",";
CultureInfo.DefaultThreadCurrentCulture = culture;

var command = Json.Parse(args[0]);
var client = new Client(command["url"].Text) { Token = () => File.ReadAllText(command["token_file"].Text) };
var stop = new CancellationTokenSource();
try
{
    await (command["do"].Text switch { "find" => Find(), "rejoin" => Rejoin(), "ping" => Ping(), _ => Host() });
}
catch (RefusalException refusal)
{
    Say("refused", refusal.Code);
}
catch (OperationCanceledException)
{
    Say("stopped", "");
}

void Say(string name, Json value) => Console.WriteLine(new Json { ["event"] = name, ["value"] = value });

void SayTicket(Ticket ticket) => Say("ended", new Json
{
    ["ticket"] = ticket.Id,
    ["state"] = ticket.State,
    ["password"] = ticket.Password,
    ["tokens"] = new Json { [command["player"].Text] = ticket.TokenOf(command["player"].Text) },
    ["match"] = ticket.Match is { } match ? Describe(match) : Json.Null,
});

Json Describe(Match match) => new()
{
    ["id"] = match.Id,
    ["queue"] = match.Queue,
    ["version"] = match.Version,
    ["datacenter"] = match.Datacenter,
    ["address"] = match.Address,
    ["teams"] = Json.List(match.Teams.Select(team => Json.List(team))),
    ["attributes"] = new Json { ["map"] = match.Attribute("map") },
};

T Fill<T>(T member, Json json) where T : Member
{
    member.Pings = json["pings"].Fields.ToDictionary(ping => ping.Key, ping => ping.Value.Number);
    (member.Player, member.Attributes, member.Data) = (json["player"].IsNull ? null : json["player"].Text, json["attributes"], json["data"]);
    return member;
}

async Task Find()
{
    new Thread(() => { Console.In.ReadToEnd(); stop.Cancel(); }) { IsBackground = true }.Start();
    var json = command["registration"];
    var registration = Fill(new Registration { Version = json["version"].Text }, json);
    registration.Also.AddRange(json["also"].Items.Select(queue => queue.Text));
    registration.Party.AddRange(json["party"].Items.Select(member => Fill(new Member(), member)));
    SayTicket(await client.FindAsync(command["queue"].Text, registration, ticket => Say("queued", ticket.Id), (check, _) =>
    {
        Say("offered", check.Match);
        return Task.FromResult(!command["decline"].IsTrue);
    }, stop.Token));
}

async Task Rejoin()
{
    if (await client.RejoinAsync(command["player"].Text) is { } ticket) SayTicket(ticket);
    else Say("nothing", "");
}

async Task Ping()
{
    var pings = new Json();
    foreach (var (name, ping) in await Beacons.PingAsync(await client.DatacentersAsync())) pings[name] = ping;
    Say("pings", pings);
}

async Task Host()
{
    var roster = await Roster.AwaitAsync();
    Say("roster", Describe(roster));
    var seats = new Seats(client, roster) { OnDismiss = player => Say("dismissed", player) };
    var running = command["do"].Text == "host-seats" ? seats.RunAsync(stop.Token) : Task.CompletedTask;
    while (Console.ReadLine() is { } line)
    {
        var step = Json.Parse(line);
        var (player, token) = (step["player"].Text, step["token"].Text);
        switch (step["do"].Text)
        {
            case "verify": Say("verified", roster.Admits(player, token)); break;
            case "data": Say("data", roster.DataOf(player)); break;
            case "map": Say("map", roster.Value("map")); break;
            case "admit": Say("admitted", await seats.AdmitAsync(player, token) != null); break;
            case "leave": seats.Leave(player); break;
            case "result": await roster.ReportResultAsync(client, [2, 1]); Say("reported", ""); break;
        }
    }
    stop.Cancel();
    await running;
}
