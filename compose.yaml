# Three nodes, PostgreSQL and a proxy on one host. CI does not run this file; see docs/cluster.md.
# Set POSTGRES_PASSWORD to letters and digits, then: docker compose up --build
services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: notestore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username notestore
      interval: 2s

  node:
    build:
      context: .
      args: {EXTRAS: cluster}
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    deploy: {replicas: 3}
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      NOTESTORE_DATABASE_URL: postgresql://notestore:${POSTGRES_PASSWORD}@postgres/notestore
      # Nodes on several hosts need s3://BUCKET/PREFIX here, and the AWS_* variables.
      NOTESTORE_OBJECTS_URL: /objects
      # Only the proxy can reach a node.
      NOTESTORE_TRUSTED_PROXIES: "*"
    volumes: ["objects:/objects"]

  proxy:
    image: nginx:stable
    depends_on: [node]
    ports: ["127.0.0.1:8470:80"]
    configs: [{source: proxy, target: /etc/nginx/conf.d/default.conf}]

configs:
  proxy:
    content: |
      server {
          listen 80;
          access_log off;
          error_log /dev/null;
          client_max_body_size 1g;
          resolver 127.0.0.11 valid=5s;
          location / {
              set $$nodes node;
              proxy_pass http://$$nodes:8470;
              proxy_http_version 1.1;
              proxy_set_header Host $$http_host;
              proxy_set_header X-Forwarded-For $$remote_addr;
              proxy_request_buffering off;
              proxy_buffering off;
              proxy_buffer_size 32k;
              proxy_buffers 4 32k;
              proxy_read_timeout 10m;
          }
      }

volumes:
  database:
  objects:
