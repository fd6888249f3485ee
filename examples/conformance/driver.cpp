// Runs one command of the conformance suite with the C++ client. README.md has the commands.
#include <fstream>
#include <iostream>
#include <thread>

#include "../cpp/beacons.h"
#include "../cpp/curl_transport.h"
#include "../cpp/game_server.h"

// In one unit, so that the JSON library is compiled once.
#include "../cpp/caucus.cpp"
#include "../cpp/game_server.cpp"

using namespace caucus;

namespace {

Stop stop;

void say(const std::string& event, const Json& value = "") { std::cout << Json{{"event", event}, {"value", value}}.dump() + "\n" << std::flush; }

Json describe(const Match& match) {
  Json json{{"id", match.id},           {"queue", match.queue},          {"version", match.version}, {"datacenter", match.datacenter},
            {"address", match.address}, {"attributes", match.attributes}};
  for (const auto& team : match.teams) json["teams"].emplace_back(team);
  return json;
}

void say_ticket(const Result<Ticket>& result) {
  const Ticket& ticket = result.value;
  if (!result) return say(result.error.code == "stopped" ? "stopped" : "refused", result.error.code);
  say("ended", {{"ticket", ticket.id},
                {"state", ticket.state},
                {"tokens", ticket.tokens},
                {"password", ticket.password},
                {"match", ticket.match ? describe(*ticket.match) : Json()}});
}

void fill(Member& member, const Json& json) {
  member.player = text(json, "player");
  member.attributes = field(json, "attributes");
  member.data = field(json, "data");
  for (const auto& ping : field(json, "pings").items()) member.pings[ping.key()] = ping.value();
}

void find(const Client& client, const Json& command) {
  std::thread([] {
    std::cin.get();
    stop.request();
  }).detach();
  const Json& json = command["registration"];
  Registration registration;
  fill(registration, json);
  registration.version = text(json, "version");
  for (const Json& queue : field(json, "also")) registration.also.push_back(queue);
  for (const Json& member : field(json, "party")) fill(registration.party.emplace_back(), member);
  Search search;
  search.on_queued = [](const Ticket& ticket) { say("queued", ticket.id); };
  search.on_ready_check = [&](const ReadyCheck& check) {
    say("offered", check.match);
    return field(command, "decline") != true;
  };
  say_ticket(client.find(command["queue"], registration, search, stop));
}

void host(const Client& client, bool reports_seats) {
  const Roster roster = await_roster(stop).value;
  say("roster", describe(roster));
  Seats seats(client, roster);
  seats.on_dismiss = [](const std::string& player) { say("dismissed", player); };
  std::thread running([&] {
    if (const auto error = reports_seats ? seats.run(stop) : std::nullopt) say("refused", error->code);
  });
  for (std::string line; std::getline(std::cin, line);) {
    const Json step = Json::parse(line);
    const std::string action = text(step, "do"), player = text(step, "player"), token = text(step, "token");
    if (action == "verify") say("verified", roster.admits(player, token));
    if (action == "data") say("data", field(field(roster.players, player), "data"));
    if (action == "map") say("map", text(roster.values, "map"));
    if (action == "admit") say("admitted", seats.admit(player, token).has_value());
    if (action == "leave") seats.leave(player);
    if (action == "result") say(report_result(client, roster, {2, 1}, stop) ? "reported" : "refused");
  }
  stop.request();
  running.join();
}

}  // namespace

int main(int, char** arguments) {
  const Json command = Json::parse(arguments[1]);
  CurlTransport transport(std::getenv("CAUCUS_CA"));
  Client client(transport, command["url"]);
  client.token = [&] {
    std::ifstream file(text(command, "token_file"));
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  if (const std::string action = command["do"]; action == "find") {
    find(client, command);
  } else if (action == "ping") {
    say("pings", ping_beacons(client.datacenters(stop).value));
  } else if (action != "rejoin") {
    host(client, action == "host-seats");
  } else if (const auto ticket = client.rejoin(command["player"], stop); ticket.error.code == "unknown_ticket") {
    say("nothing");
  } else {
    say_ticket(ticket);
  }
  std::_Exit(0);  // a thread may still be reading the input
}
