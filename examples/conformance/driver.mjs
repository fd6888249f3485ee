// Runs one command of the conformance suite with the JavaScript client. README.md has the commands.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pingBeacons } from "../javascript/beacons.js";
import { awaitRoster, reportResult, Seats, verifyToken } from "../javascript/game-server.js";
import { Client, Refusal } from "../javascript/http.js";

const command = JSON.parse(process.argv[2]);
const client = new Client(command.url, { token: () => readFileSync(command.token_file, "utf8") });
const stop = new AbortController();
const say = (event, value = "") => console.log(JSON.stringify({ event, value }));

async function find() {
  process.stdin.on("end", () => stop.abort()).resume();
  const ticket = await client.find(command.queue, command.registration, {
    signal: stop.signal,
    onQueued: ({ ticket }) => say("queued", ticket),
    onReadyCheck: ({ match }) => {
      say("offered", match);
      return !command.decline;
    },
  });
  say("ended", ticket);
}

async function rejoin() {
  const ticket = await client.rejoin(command.player);
  say(ticket ? "ended" : "nothing", ticket);
}

async function ping() {
  say("pings", await pingBeacons(await client.datacenters()));
}

async function host() {
  const roster = await awaitRoster();
  say("roster", roster);
  const seats = new Seats(client, roster);
  seats.onDismiss = (player) => say("dismissed", player);
  const running = command.do === "host-seats" && seats.run(stop.signal);
  for await (const line of createInterface(process.stdin)) {
    const { do: step, player, token } = JSON.parse(line);
    if (step === "verify") say("verified", verifyToken(roster, player, token));
    if (step === "data") say("data", roster.players[player].data);
    if (step === "map") say("map", roster.values.map);
    if (step === "admit") say("admitted", (await seats.admit(player, token)) !== null);
    if (step === "leave") seats.leave(player);
    if (step === "result") say("reported", await reportResult(client, roster, [2, 1]));
  }
  stop.abort();
  await running;
}

try {
  await ({ find, rejoin, ping }[command.do] ?? host)();
} catch (error) {
  if (error instanceof Refusal) say("refused", error.code);
  else if (error === stop.signal.reason) say("stopped");
  else throw error;
}
process.stdin.destroy();
