# Postgres, the API and two workers. In .env, put your model's settings, AGENT_API_KEYS, and a
# POSTGRES_PASSWORD of letters and digits. Then: docker compose up
x-agent: &agent
  build: .
  restart: unless-stopped
  env_file: .env
  environment:
    AGENT_DATABASE_URL: postgresql://agent:${POSTGRES_PASSWORD:?set it in .env}@postgres/agent
    AGENT_LOG_FORMAT: json
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: agent
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [data:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U agent
      interval: 2s
      retries: 30
  api:
    <<: *agent
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
  worker:
    <<: *agent
    command: worker
    deploy:
      replicas: 2

volumes:
  data:
