PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint installs interop image record record-members record-search record-lucene differential differential-locks fuzz benchmark

run: .venv/ready
	$(BIN)/mongoemu $(FLAGS)

test: .venv/ready
	$(BIN)/pytest -q -n auto --dist worksteal

# Recording and differential runs need mongod of this version: on PATH, or named by MONGOD.
VERSION ?= 8.0
record: .venv/ready
	$(BIN)/python -m tests.compat record --server-version $(VERSION) $(FAMILY)

record-members: .venv/ready
	$(BIN)/python -m tests.members.scenarios

record-search: .venv/ready
	$(BIN)/python -m tests.search.stub_mongot

# Needs a JVM, and Debian's liblucene8-java and libicu4j-java.
record-lucene: .venv/ready
	$(BIN)/pip install --quiet jpype1
	$(BIN)/python -m tests.search.lucene record

SEED ?= 1
COUNT ?= 5000
differential: .venv/ready
	$(BIN)/python -m tests.differential --server-version $(VERSION) --seed $(SEED) --count $(COUNT)

differential-locks: .venv/ready
	$(BIN)/python -m tests.differential.locks --seed $(SEED)

# Ten minutes for each parser. atheris has wheels for few platforms, so it is not among `dev`.
fuzz: .venv/ready
	$(BIN)/pip install --quiet atheris
	for target in frames bson tokens query; do $(BIN)/python -m tests.fuzz $$target; done

# Against 7.0, as conda-forge's later versions are debug builds. Needs micromamba.
benchmark: .venv/ready .tools/mongodb-7.0/bin/mongod
	$(BIN)/pip install --quiet mongomock
	MONGOD="$(CURDIR)/.tools/mongodb-7.0/bin/mongod" $(BIN)/python -m benchmarks $(GROUP)

# Real clients against the server. Needs micromamba, and Node.js 20.19 or later with npm.
interop: .venv/ready .tools/mongodb-8.0/bin/mongod .tools/mongodb-4.2/bin/mongo .tools/package.json \
		.tools/launchers/package.json .tools/python/ready
	$(BIN)/pytest -q -n auto --dist worksteal tests/interop \
		tests/image/test_init_scripts.py tests/image/test_testcontainers.py

# Builds the image and runs it. Without a Docker engine it needs root on Debian, and micromamba.
image: .venv/ready
	if docker info >/dev/null 2>&1; then ENGINE=Docker $(BIN)/pytest -q tests/image; else \
		$(MAKE) buildah .tools/stand-in-base.tar && ENGINE=Buildah $(BIN)/pytest -q tests/image; fi

.PHONY: buildah
buildah:
	@for tool in buildah debootstrap ip; do command -v $$tool >/dev/null || { apt-get update -qq && \
		apt-get install -qqy --no-install-recommends buildah debootstrap iproute2; } || exit; done

.tools/stand-in-base.tar: .ci/stand-in-base
	$(call need,micromamba)
	mkdir -p .tools && $< $@

# As a user would install it: from a wheel and from a git URL, on each platform, and at each end of
# the versions that pyproject.toml accepts.
installs: .venv/ready
	.ci/installs 3.13
	$(BIN)/python .ci/wheels
	.ci/versions

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

need = @command -v $(1) >/dev/null || { echo "make needs $(1) on PATH" >&2; exit 1; }
CONDA = micromamba create --yes --quiet --override-channels --channel conda-forge --prefix

.tools/mongodb-8.0/bin/mongod:
	$(call need,micromamba)
	$(CONDA) "$(CURDIR)/.tools/mongodb-8.0" mongodb=8.0.23 mongo-tools=100.13

.tools/mongodb-7.0/bin/mongod:
	$(call need,micromamba)
	$(CONDA) "$(CURDIR)/.tools/mongodb-7.0" mongodb=7.0.34 mongo-tools=100.13

.tools/mongodb-4.2/bin/mongo:
	$(call need,micromamba)
	$(CONDA) "$(CURDIR)/.tools/mongodb-4.2" mongodb=4.2

.tools/package.json: tests/interop/package.json
	$(call need,npm)
	mkdir -p .tools && cp $< $@
	cd .tools && npm install --loglevel=error --no-audit --no-fund --no-package-lock \
		--ignore-scripts --omit=optional || { rm package.json; exit 1; }

# Apart from the others, as Jest needs its optional packages. Install scripts would fetch a mongod.
.tools/launchers/package.json: tests/interop/launchers/package.json
	$(call need,npm)
	mkdir -p $(@D) && cp $< $@
	cd $(@D) && npm install --loglevel=error --no-audit --no-fund --no-package-lock \
		--ignore-scripts || { rm package.json; exit 1; }

.tools/python/ready: tests/interop/requirements.txt
	$(PYTHON) -m venv --clear .tools/python
	.tools/python/bin/pip install --quiet --requirement $<
	touch $@
