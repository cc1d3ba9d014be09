# The last stage is the image. `--target slim` leaves out mongosh and the database tools.
ARG BASE=python:3.13-slim

FROM $BASE AS build
COPY . /source
RUN python -m venv --without-pip /opt/mongoemu \
    && pip --python /opt/mongoemu install --no-cache-dir --only-binary :all: "/source[all]" \
    && ln -s mongoemu /opt/mongoemu/bin/mongod

# For the `tests` service of compose.yaml.
FROM build AS tests
RUN pip --python /opt/mongoemu install --no-cache-dir pytest
USER 999
ENTRYPOINT ["/opt/mongoemu/bin/pytest", "-p", "no:cacheprovider", "/source/examples/test_shop.py"]

FROM $BASE AS tools
COPY docker/install_tools.py /
RUN pip install --no-cache-dir "py-rattler==0.30.*" && python /install_tools.py /opt/mongodb \
    && cd /opt/mongodb \
    && PATH=$PWD/bin:$PATH npm install --prefix shell --ignore-scripts --omit=optional --no-audit mongosh@2.12.0 \
    && rm -r include lib/node_modules bin/np[mx] \
    && rm -f bin/corepack lib/*.a lib/lib*san.so* \
    && find shell -type f \( -name '*.map' -o -name '*.ts' \) -delete

FROM $BASE AS slim
# 999 is the official image's user, so volumes that were made for it stay writable.
RUN groupadd --system --gid 999 mongodb \
    && useradd --system --uid 999 --gid mongodb --home-dir /data/db mongodb \
    && install --directory --owner mongodb --group mongodb \
        /data/db /data/configdb /bitnami /var/log/mongodb \
    && mkdir /docker-entrypoint-initdb.d \
    && ln -s /opt/mongoemu/bin/mongoemu /usr/bin/
COPY --from=build /opt/mongoemu /opt/mongoemu
COPY docker/mongod /usr/bin/
COPY docker/docker-entrypoint.sh /usr/local/bin/
ENV HOME=/data/db MONGOEMU_ADDRESS_FILE=/tmp/mongoemu.address
EXPOSE 27017
HEALTHCHECK --interval=2s --timeout=6s --start-period=60s CMD ["mongoemu", "ping"]
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["mongod"]

FROM slim
# The official image has these, and so scripts and health checks call them.
RUN apt-get update && apt-get install --yes --no-install-recommends gosu jq procps \
    && apt-get clean && rm -r /var/lib/apt/lists/*
COPY --from=tools /opt/mongodb /opt/mongodb
COPY mongoemu/launch/seeding/mongosh.conf /etc/
# Scripts for older images call the shell `mongo`, as does Testcontainers for Node on most tags.
COPY docker/mongosh docker/mongo /usr/bin/
RUN ln -s /opt/mongodb/bin/mongo* /opt/mongodb/bin/bsondump /usr/bin/
