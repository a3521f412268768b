FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package keelson \
    && deploy/image/root /image target/release/keelson keelson-agent karmada-controller-manager karmada-agent

# deploy/image/from-binary builds from here on.
FROM scratch
COPY --from=build /image /
LABEL org.opencontainers.image.title=Keelson org.opencontainers.image.licenses=Apache-2.0
ENV PATH=/bin
USER 65532:65532
ENTRYPOINT ["/bin/keelson"]
