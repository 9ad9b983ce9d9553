ARG BUILD_BASE=docker.io/library/rust:1.95-bookworm
# Needs glibc, libgcc, OpenSSL 3 and the root certificates.
ARG RUNTIME_BASE=gcr.io/distroless/cc-debian12:nonroot

FROM ${RUNTIME_BASE} AS runtime
LABEL org.opencontainers.image.title="Tailrace" \
      org.opencontainers.image.description="Change data capture from PostgreSQL to Kafka"
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/tailrace"]

# `--target prebuilt` takes ./tailrace from the build context, and compiles nothing.
FROM runtime AS prebuilt
COPY tailrace /usr/local/bin/tailrace

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin tailrace

FROM runtime
COPY --from=build /src/target/release/tailrace /usr/local/bin/tailrace
