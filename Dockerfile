ARG BUILD_BASE=docker.io/library/rust:1.95-bookworm
# Needs glibc, libgcc, OpenSSL 3 and the root certificates.
ARG RUNTIME_BASE=gcr.io/distroless/cc-debian12:nonroot
# `compiled` builds from source. `prebuilt` takes ./tailrace from the build context.
ARG BINARY=compiled

FROM ${BUILD_BASE} AS compiled
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin tailrace && cp target/release/tailrace /tailrace

FROM scratch AS prebuilt
COPY tailrace /tailrace

FROM ${BINARY} AS binary

FROM ${RUNTIME_BASE}
LABEL org.opencontainers.image.title="Tailrace" \
      org.opencontainers.image.description="Change data capture from PostgreSQL to Kafka"
COPY --from=binary /tailrace /usr/local/bin/tailrace
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/tailrace"]
