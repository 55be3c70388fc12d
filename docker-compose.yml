# Two replicas that share one Redis, on ports 7411 and 7412 of this machine.
#
#   export TOOLGATE_ADMIN_KEY=$(openssl rand -hex 20)
#   docker compose up --build -d
name: toolgate

x-replica: &replica
  build: .
  environment:
    TOOLGATE_ADMIN_KEY: ${TOOLGATE_ADMIN_KEY:?set it to a secret, as from openssl rand -hex 20}
    TOOLGATE_REDIS: redis://redis:6379
    TOOLGATE_POLICY: /policies
    TOOLGATE_DEFAULT_POLICY: deploy-approvals
    TOOLGATE_DECISION_LOG: "-"
    TOOLGATE_PUBLIC_URL: ${TOOLGATE_PUBLIC_URL:-http://localhost:7411}
    TOOLGATE_WEBHOOK_URL: ${TOOLGATE_WEBHOOK_URL:-}
    TOOLGATE_WEBHOOK_SECRET: ${TOOLGATE_WEBHOOK_SECRET:-}
    TOOLGATE_CALLBACK_SECRET: ${TOOLGATE_CALLBACK_SECRET:-}
  volumes: ["./examples/policies:/policies:ro"]
  networks: [default, store]
  depends_on:
    redis: {condition: service_healthy}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  # Longer than --stop-timeout and the last write of the decision log together.
  stop_grace_period: 20s

services:
  toolgate-1:
    <<: *replica
    ports: ["127.0.0.1:7411:7411"]
  toolgate-2:
    <<: *replica
    ports: ["127.0.0.1:7412:7411"]
  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    networks: [store]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  # Whoever can write to Redis can approve calls, so only the replicas join it.
  store: {internal: true}

volumes:
  redis:
