// Pings the datacenters' beacons over UDP, with POSIX sockets.
#pragma once

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>

#include "caucus.h"

namespace caucus {

// Returns a UDP socket that is connected to host:port, or -1.
inline int dial_beacon(const std::string& beacon) {
  const size_t colon = beacon.rfind(':');
  if (colon == std::string::npos) return -1;
  const std::string host = beacon[0] == '[' ? beacon.substr(1, colon - 2) : beacon.substr(0, colon);
  addrinfo wanted{}, *found = nullptr;
  wanted.ai_socktype = SOCK_DGRAM;
  if (getaddrinfo(host.c_str(), beacon.c_str() + colon + 1, &wanted, &found) != 0) return -1;
  int udp = socket(found->ai_family, SOCK_DGRAM, 0);
  if (udp >= 0 && connect(udp, found->ai_addr, found->ai_addrlen) != 0) {
    close(udp);
    udp = -1;
  }
  freeaddrinfo(found);
  return udp;
}

// Returns the median round trip of three probes, in milliseconds, unless all were lost.
inline std::optional<double> ping_beacon(const std::string& beacon) {
  constexpr size_t probes = 3;
  constexpr double spacing = 340;    // milliseconds; some ping services answer three a second
  constexpr double patience = 1000;  // after the last probe
  const auto now = [] { return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count(); };

  pollfd udp{dial_beacon(beacon), POLLIN, 0};
  if (udp.fd < 0) return std::nullopt;
  const std::string nonce = random_key().substr(0, 8);
  std::map<std::string, double> sent;  // by what its reply will repeat
  std::vector<double> trips;
  for (size_t count = 1; count <= probes; count++) {
    const std::string probe = "\xff\xff" + nonce + static_cast<char>(count);
    const double until = (sent[probe.substr(2)] = now()) + (count < probes ? spacing : patience);
    send(udp.fd, probe.data(), probe.size(), 0);
    while (trips.size() < probes && now() < until && poll(&udp, 1, static_cast<int>(std::max(0.0, until - now()))) > 0) {
      std::array<char, 64> reply{};
      if (recv(udp.fd, reply.data(), reply.size(), MSG_DONTWAIT) != static_cast<ssize_t>(probe.size())) continue;
      if (auto answered = sent.extract(std::string(&reply[2], probe.size() - 2))) trips.push_back(now() - answered.mapped());
    }
  }
  close(udp.fd);
  if (trips.empty()) return std::nullopt;
  std::sort(trips.begin(), trips.end());
  return std::max(0.1, trips[(trips.size() - 1) / 2]);  // a coarse clock may give 0, which means "unmeasured"
}

// Probes them side by side, in under two seconds. One that does not answer is left out.
inline Pings ping_beacons(const std::vector<Datacenter>& datacenters) {
  std::map<std::string, std::future<std::optional<double>>> probing;
  for (const Datacenter& datacenter : datacenters) probing[datacenter.name] = std::async(std::launch::async, ping_beacon, datacenter.beacon);
  Pings pings;
  for (auto& [name, probe] : probing) {
    if (const auto ping = probe.get()) pings[name] = *ping;
  }
  return pings;
}

}  // namespace caucus
