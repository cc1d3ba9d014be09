FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/mongoemu && /opt/mongoemu/bin/pip install --no-cache-dir "/source[all]"

# For the `tests` service of compose.yaml.
FROM build AS tests
RUN /opt/mongoemu/bin/pip install --no-cache-dir pytest
USER 999
ENTRYPOINT ["/opt/mongoemu/bin/pytest", "-p", "no:cacheprovider", "/source/examples/test_shop.py"]

FROM python:3.13-slim
# 999 is the official MongoDB image's user, so volumes that were made for it stay writable.
RUN useradd --system --uid 999 mongoemu && install --directory --owner mongoemu /data/db
COPY --from=build /opt/mongoemu /opt/mongoemu
ENV PATH=/opt/mongoemu/bin:$PATH MONGOEMU_ADDRESS_FILE=/tmp/mongoemu.address
USER 999
EXPOSE 27017
HEALTHCHECK --interval=2s --timeout=6s --start-period=60s CMD ["mongoemu", "ping"]
ENTRYPOINT ["mongoemu", "--bind_ip_all"]
