# docker compose up --wait                 in memory, on 127.0.0.1:27017
# docker compose up --wait persistent      with a volume, on 127.0.0.1:27018
# docker compose run --rm tests            the example tests, against the first
services:
  mongoemu:
    build: .
    ports:
      - "127.0.0.1:27017:27017"

  persistent:
    profiles: [persistent]
    build: .
    ports:
      - "127.0.0.1:27018:27017"
    volumes:
      - data:/data/db

  tests:
    profiles: [tests]
    build:
      context: .
      target: tests
    command: --mongoemu-real mongodb://mongoemu:27017
    depends_on:
      mongoemu:
        condition: service_healthy

volumes:
  data:
