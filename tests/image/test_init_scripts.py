"""The init folder in the real mongosh and bash, on the port that scripts expect."""

import trustme

ROOT = {"MONGO_INITDB_ROOT_USERNAME": "root", "MONGO_INITDB_ROOT_PASSWORD": 'se"cret'}
FIRST = """export FROM_THE_FIRST=yes
mongoimport --db shop --type csv --headerline --file "$(dirname "$BASH_SOURCE")/items.csv"
"${mongo[@]}" -u root -p "$MONGO_INITDB_ROOT_PASSWORD" \\
    --authenticationDatabase "$rootAuthDatabase" "$MONGO_INITDB_DATABASE" <<END
db.createUser({user: "app", pwd: "app", roles: ["readWrite"]})
db.notes.insertOne({_id: $(_js_escape "$MONGO_INITDB_ROOT_PASSWORD")})
END
"""
SECOND = """db.getSiblingDB("admin").auth("root", process.env.MONGO_INITDB_ROOT_PASSWORD);
const shop = new Mongo().getDB("shop");
db.notes.insertOne({_id: [
    db.getName(), process.env.FROM_THE_FIRST, shop.items.findOne().name,
    config.get("enableTelemetry"), require(`${__dirname}/numbers.json`),
].join()});
"""


def test_scripts_run_in_order_with_the_official_images_environment(mongo, init_folder):
    data = {"items.csv": "name\ntea\n", "numbers.json": "[1, 2]"}
    mounts = init_folder({"10.sh": FIRST, "2.js": SECOND, **data})
    mongo.start("--port", "27020", env=ROOT, mounts=mounts).until_ready()
    uri = f"mongodb://app:app@{mongo.host}:27020/test"
    script = "print(db.getCollectionNames().join(), ...db.notes.distinct('_id'))"
    output = mongo.beside("mongosh", uri, "--quiet", "--eval", script).stdout
    assert output.split() == ["notes", 'se"cret', "test,yes,tea,false,1,2"]


def test_a_script_may_initiate_the_set(mongo, init_folder):
    member = f"{{_id: 0, host: '{mongo.host}:27017'}}"
    script = f"try {{ rs.status() }} catch {{ rs.initiate({{_id: 'rs0', members: [{member}]}}) }}"
    mongo.start("--replSet", "rs0", mounts=init_folder({"set.js": script})).until_ready()
    uri = f"mongodb://{mongo.host}/?replicaSet=rs0"
    output = mongo.beside("mongosh", uri, "--quiet", "--eval", "db.hello().me").stdout
    assert output.split() == [f"{mongo.host}:27017"]


def test_a_script_that_throws_stops_the_start(mongo, init_folder):
    mongo.start(
        mounts=init_folder({"bad.js": "db.c.insertOne({_id: 1}); db.c.insertOne({_id: 1})"})
    )
    assert mongo.wait() == 1
    assert "E11000" in mongo.logs and "bad.js: it ended with status 1" in mongo.logs


def test_scripts_need_no_tls_and_may_use_transactions_on_disk(mongo, init_folder):
    certificate = trustme.CA().issue_cert("mongo").private_key_and_cert_chain_pem
    certificate.write_to_path(mongo.scratch / "server.pem")
    script = """const session = db.getMongo().startSession({writeConcern: {w: "majority"}});
        session.withTransaction(async () => session.getDatabase("test").c.insertOne({}));
        db.c.createIndex({a: 1});
        db.d.insertMany(db.c.find().readConcern("majority").toArray())"""
    flags = ["--tlsMode", "requireTLS", "--tlsCertificateKeyFile", f"{mongo.tmp}/server.pem"]
    flags += ["--dbpath", f"{mongo.tmp}/data"]
    mongo.start(*flags, mounts=init_folder({"seed.js": script})).until_ready()
    uri = f"mongodb://{mongo.host}/?tls=true&tlsInsecure=true"
    assert (
        mongo.beside("mongosh", uri, "--quiet", "--eval", "db.d.countDocuments()").stdout == "1\n"
    )


def test_a_health_check_for_the_old_shell_passes_each_time(mongo):
    mongo.start("--replSet", "rs0", "--bind_ip_all").until_ready()
    assert mongo.exec("mongo", "--quiet", "--eval", "rs.status().code").stdout == "94\n"
    check = 'test $(echo "rs.initiate().ok || rs.status().ok" | mongo --quiet) -eq 1'
    for _ in range(2):
        mongo.exec("sh", "-c", check)
