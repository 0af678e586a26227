# static or python
ARG BASE=static

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -tags nodynamic -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/bot ./cmd/bot \
 && mkdir /out/data

# No shell and no Postgres: the container needs DATABASE_URL.
FROM gcr.io/distroless/static-debian13:nonroot AS base-static

# For run_code's Python, which also needs the container options in docs/code.md.
FROM debian:13-slim AS base-python
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates bubblewrap python3 python3-pandas python3-matplotlib python3-openpyxl \
 && rm -rf /var/lib/apt/lists/*

FROM base-$BASE
COPY --from=build /out/bot /usr/local/bin/bot
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
ENV BOT_DATA_DIR=/data BOT_LISTEN=0.0.0.0:8080 SLACK_EVENTS_LISTEN=0.0.0.0:3000
VOLUME /data
EXPOSE 8080 3000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["bot", "health"]
ENTRYPOINT ["bot"]
CMD ["serve"]
