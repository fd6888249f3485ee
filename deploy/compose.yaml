# A registry, a pretend fleet, Prometheus and Grafana, to try on one machine.
# Nothing here asks for a password, so every port is published on loopback only.
#
#   docker compose -f deploy/compose.yaml up --build
name: caucus

services:
  registry:
    image: caucus:dev
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, --insecure, --config, /etc/caucus/caucus.toml, --listen, ":4222", --api, ":4200", --http, ":4280"]
    ports: ["127.0.0.1:4222:4222", "127.0.0.1:4200:4200", "127.0.0.1:4280:4280"]
    configs: [{source: caucus, target: /etc/caucus/caucus.toml}]
    volumes: ["data:/var/lib/caucus"]
    healthcheck: {test: [CMD, caucus, status, --nats, "registry:4222"], interval: 5s}
    restart: unless-stopped

  fleet:
    image: caucus:dev
    pull_policy: never
    command: [fleet, simulated, --nats, "registry:4222", --datacenter, oregon, --boot, 1s]
    depends_on: {registry: {condition: service_healthy}}
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    configs:
      - {source: prometheus, target: /etc/prometheus/prometheus.yml}
      - {source: alerts, target: /etc/prometheus/alerts.yml}

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/caucus.json
    configs:
      - {source: datasource, target: /etc/grafana/provisioning/datasources/prometheus.yml}
      - {source: dashboard, target: /etc/grafana/caucus.json}

volumes:
  data:

configs:
  caucus:
    content: |
      [[datacenter]]
      name = "oregon"
      managed = true

      [[queue]]
      name = "duel"
      teams = 2
      team_size = 1
  prometheus:
    content: |
      rule_files: [alerts.yml]
      scrape_configs:
        - job_name: caucus
          scrape_interval: 15s
          static_configs: [{targets: ["registry:4280"]}]
  alerts:
    file: alerts.yml
  datasource:
    content: |
      apiVersion: 1
      datasources: [{name: Prometheus, type: prometheus, access: proxy, url: "http://prometheus:9090", isDefault: true}]
  dashboard:
    file: helm/caucus/files/grafana.json
