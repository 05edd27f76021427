# A gateway in front of a throwaway MongoDB, with Prometheus and Grafana. For trying it out.
#
#   docker compose -f deploy/compose.yaml up --build
#
# Applications connect to mongodb://127.0.0.1:27100, and Grafana is at http://127.0.0.1:3000.
name: shapegate

services:
  mongodb:
    image: mongo:8.0

  shapegate:
    build: ..
    depends_on: [mongodb]
    environment:
      SHAPEGATE_UPSTREAM: ${SHAPEGATE_UPSTREAM:-mongodb://mongodb:27017}
      SHAPEGATE_MODE: ${SHAPEGATE_MODE:-observe}
      SHAPEGATE_LISTEN: 0.0.0.0:27100
      SHAPEGATE_ADVERTISE: 127.0.0.1
      SHAPEGATE_ADMIN: 0.0.0.0:9464
      # Set it in your shell to open the status page.
      SHAPEGATE_ADMIN_TOKEN:
    ports:
      # One for each member of a replica set.
      - 127.0.0.1:27100-27102:27100-27102
      - 127.0.0.1:9464:9464
      - 127.0.0.1:9090:9090
      - 127.0.0.1:3000:3000
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Past the gateway's own drain_timeout.
    stop_grace_period: 25s

  # These two share the gateway's network, so their files can name localhost as they do on a host.
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: service:shapegate
    volumes:
      - ./prometheus:/etc/prometheus:ro

  grafana:
    image: grafana/grafana:12.1.0
    network_mode: service:shapegate
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards/shapegate:ro
