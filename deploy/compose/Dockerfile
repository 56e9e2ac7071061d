FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /out/ ./tools/sluice ./tools/sluiced

FROM debian:bookworm-slim
COPY --from=build /out/ /usr/local/bin/
COPY deploy/compose/users.sh /tmp/
RUN sh /tmp/users.sh && rm /tmp/users.sh
ENV PATH=/var/lib/sluice/bin:/usr/local/bin:/usr/bin:/bin
