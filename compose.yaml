# See docs/operating.md.
x-lanewatch: &lanewatch
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://lanewatch:${POSTGRES_PASSWORD:?see docs/operating.md}@postgres/lanewatch
    CELERY_BROKER_URL: redis://redis/0
    LANEWATCH_SECRET_KEY: ${LANEWATCH_SECRET_KEY:?see docs/operating.md}
    LANEWATCH_URL: ${LANEWATCH_URL:-http://127.0.0.1:8000}
    LANEWATCH_FROM_EMAIL: ${LANEWATCH_FROM_EMAIL:-}
    EMAIL_URL: ${EMAIL_URL:-}
    # With no value, a variable is passed on only if the shell or .env sets it.
    LANEWATCH_ALLOW_PRIVATE:
    LANEWATCH_KEEP_OUTPUT_DAYS:
    LANEWATCH_KEEP_BRANCH_DAYS:
    LANEWATCH_KEEP_TRACKED_DAYS:
    LANEWATCH_PASSWORDS:
    LANEWATCH_OIDC_URL:
    LANEWATCH_OIDC_CLIENT_ID:
    LANEWATCH_OIDC_CLIENT_SECRET:
    LANEWATCH_OIDC_NAME:
    LANEWATCH_OIDC_JOIN:
    LANEWATCH_OIDC_TRUST_ADDRESSES:
    LANEWATCH_GITHUB_URL:
    LANEWATCH_GITHUB_CLIENT_ID:
    LANEWATCH_GITHUB_CLIENT_SECRET:
    LANEWATCH_GITHUB_NAME:
    LANEWATCH_GITHUB_JOIN:
    LANEWATCH_GITHUB_TRUST_ADDRESSES:
    LANEWATCH_GITLAB_URL:
    LANEWATCH_GITLAB_CLIENT_ID:
    LANEWATCH_GITLAB_CLIENT_SECRET:
    LANEWATCH_GITLAB_NAME:
    LANEWATCH_GITLAB_JOIN:
    LANEWATCH_GITLAB_TRUST_ADDRESSES:
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    # A failed statement may quote a whole report, secrets and all: keep it out of the log.
    command: [postgres, -c, jit=off, -c, max_connections=200, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: lanewatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lanewatch]
      interval: 2s
      retries: 60
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
  migrate:
    <<: *lanewatch
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *lanewatch
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *lanewatch
    command: [worker]
  scheduler:
    <<: *lanewatch
    command: [scheduler]

volumes:
  database:
