# The binary is for {{platform}}, and needs a C library as recent as the one it was built with.
FROM debian:stable-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY bin /app/bin
COPY libexec /app/libexec
COPY config /app/config
ENV TOOLGATE_STATE_DIR=/tmp/toolgate
USER 65532:65532
ENTRYPOINT ["/app/bin/{{bin}}"]
{{docker_command}}