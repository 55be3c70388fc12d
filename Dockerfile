FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -tags grpcnotrace -ldflags="-s -w" -o /out/toolgate ./cmd/toolgate \
    && mkdir /out/data

FROM scratch
# The authorities are for webhooks and Redis over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/toolgate /usr/local/bin/toolgate
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# On this address every call needs a key. Without Redis, mount a volume on /data.
ENV PATH=/usr/local/bin TOOLGATE_LISTEN=0.0.0.0:7411 TOOLGATE_DATA_DIR=/data
EXPOSE 7411
ENTRYPOINT ["toolgate"]
CMD ["serve"]
