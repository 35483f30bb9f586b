# From source:
#   docker build --tag toolgate .
# From a binary that is already built, with no image to pull:
#   packaging/image-root target/release/toolgate target/image-root
#   docker build --tag toolgate --build-arg ORIGIN=binary .
ARG ORIGIN=source

FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release && packaging/image-root target/release/toolgate /image-root

FROM scratch AS source
COPY --from=build /image-root/ /

FROM scratch AS binary
COPY target/image-root/ /

FROM ${ORIGIN} AS root

FROM root
LABEL org.opencontainers.image.title="toolgate" \
      org.opencontainers.image.description="Serves HTTP APIs and MCP servers to AI agents" \
      org.opencontainers.image.licenses="Apache-2.0"
# There is no shell to make a directory with, so an empty one is copied.
COPY --from=root --chown=65532:65532 /etc/toolgate/ /var/lib/toolgate/
# A number, so that Kubernetes can check `runAsNonRoot`.
USER 65532:65532
ENV PATH=/usr/bin TOOLGATE_STATE_DIR=/var/lib/toolgate
EXPOSE 8080
ENTRYPOINT ["/usr/bin/toolgate"]
CMD ["serve", "--dir", "/etc/toolgate", "--host", "0.0.0.0"]
