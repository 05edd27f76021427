FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path proxy --root /usr/local

FROM debian:bookworm-slim
# The system's roots, for upstreams such as AWS and Atlas.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/bin/shapegate /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["shapegate"]
CMD ["serve"]
