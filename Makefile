# Inside an activated conda environment from environment.yml, add VENV=$CONDA_PREFIX.
PYTHON ?= python3
VENV ?= .venv
# Pass TORCH=torch for the build with CUDA, which takes several GB.
TORCH ?= torch==2.13.0+cpu
TORCH_INDEX := https://download.pytorch.org/whl/cpu

RELEASE ?= ae29925

# Relative, so that the folder's name may have spaces.
BIN := $(VENV)/bin
READY := $(VENV)/.lib-installed

.PHONY: book preview test lint unit slow nbval site lab bench cover notebooks colab-check mutations \
	released-notebooks

book: $(READY)
	$(BIN)/jupyter-book build . -W --keep-going

preview: $(READY)
	$(BIN)/python chapters/_tools/preview.py $(CHAPTER)

# Sphinx uses one core and the browser often waits, so the unit tests take what they leave.
test: nbval
	$(MAKE) -j3 lint site unit

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

unit: $(READY)
	nice $(BIN)/pytest -q -n logical --dist worksteal -m "not site and not slow"

slow: $(READY)
	$(BIN)/pytest -q -n logical --dist worksteal -m slow

nbval: $(READY)
	$(BIN)/python chapters/_tools/execution.py $(CHAPTER)

site: book
	$(BIN)/pytest -q -n logical --dist worksteal -m site tests/book

lab: $(READY)
	$(BIN)/python -m jupyterlab chapters/01-tour.ipynb

bench: $(READY)
	$(BIN)/python -m tests.benchmarks.speed

cover: $(READY)
	$(BIN)/python chapters/_tools/cover.py

notebooks: $(READY)
	$(BIN)/python chapters/_tools/publishing.py _build/notebooks

colab-check: $(READY)
	$(BIN)/python -m tests.book.colab_check

mutations: $(READY)
	$(BIN)/python -m tests.book.mutations

released-notebooks: $(READY)
	rm -rf _build/released && mkdir -p _build/released
	git archive $(RELEASE) chapters | tar -x -C _build/released
	$(BIN)/pytest -q --nbval-lax --nbval-current-env _build/released/chapters/*.ipynb

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -c "import torch" 2>/dev/null \
		|| $(BIN)/python -m pip install -q "$(TORCH)" \
		|| $(BIN)/python -m pip install -q "$(TORCH:+cpu=)" --index-url $(TORCH_INDEX)
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@
