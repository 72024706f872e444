# Needs a C++20 compiler and one of micromamba, mamba or conda. All else is installed into .env.
# The CUDA back end is built whenever nvcc is found.

ENV_DIR := $(CURDIR)/.env
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONDA ?= $(firstword $(shell command -v micromamba mamba conda))
FUZZ_CXX ?= clang++-22
FUZZ_SECONDS ?= 600
ENV_PYTHON := $(ENV_DIR)/bin/python
OWN_PATH := $(PATH)

# The environment is not activated: that would bring in conda's GCC, which nvcc refuses.
export PATH := $(ENV_DIR)/bin:$(PATH)
export CXX
export CUDAHOSTCXX ?= $(CXX)
# PTX that runs on every card, machine code for the three that the kernels are checked on, and for
# this machine's own.
OWN_GPUS := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
  sed -nE 's/^([0-9]+)\.([0-9])$$/;\1\2-real/p' | grep -vE ';(75|86|90)-' | sort -u | tr -d '\n')
export CUDAARCHS ?= 75;86-real;90-real$(OWN_GPUS)
export CMAKE_PREFIX_PATH := $(ENV_DIR)
export CMAKE_GENERATOR := Ninja
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# Every build folder is build/NAME with the same flags, so each source is compiled only once.
export CMAKE_CXX_COMPILER_LAUNCHER := ccache
export CMAKE_CUDA_COMPILER_LAUNCHER := ccache
export CCACHE_BASEDIR := $(CURDIR)

# conda's GoogleTest needs conda's C++ runtime, which may be newer than the compiler's.
CONFIGURE_TESTS := cmake -S . -DLEANBOOST_TESTS=ON \
  -DCMAKE_EXE_LINKER_FLAGS="-L$(ENV_DIR)/lib -Wl,-rpath,$(ENV_DIR)/lib"
SANITIZE := -O1 -g1 -fsanitize=address -fno-omit-frame-pointer
CPP_SOURCES = $(shell find benchmarks core python-package R-package/src tests -type f \
  \( -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh' -o -name '*.h' \) \
  ! -name 'RcppExports.*' ! -name planted_faults.cu | sort)
SHELL_SCRIPTS = $(shell grep -lE '^.!.*sh$$' .ci/run scripts/* R-package/configure* R-package/cleanup)

.NOTPARALLEL:
.PHONY: demo test lint bench gpu-check gpu-kit env build install-python install-r format docs clean \
  bench-scaling fuzz test-threads test-long check-installs check-r check-platforms check-peers cuda-wheel \
  test-cpp test-kernels test-sanitized test-python test-r test-parity r-libraries \
  lint-format lint-cpp lint-python lint-r lint-scripts

# In an environment of its own, which has only Python. With no GPU here, no kernel is compiled.
demo: build/demo/bin/python
	env -u CMAKE_PREFIX_PATH -u CMAKE_CXX_COMPILER_LAUNCHER -u CMAKE_CUDA_COMPILER_LAUNCHER \
	  CUDAARCHS=native LEANBOOST_CUDA=$(if $(shell nvidia-smi -L 2>/dev/null | grep ^GPU),AUTO,OFF) \
	  $< -m pip install --quiet -Cbuild-dir=build/demo-wheel .
	$< scripts/demo.py

build/demo/bin/python:
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first))
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/build/demo --override-channels -c conda-forge \
	  python=3.12 pip

test: test-cpp test-kernels test-python test-r test-parity test-sanitized test-threads

lint: lint-format lint-scripts lint-python lint-r lint-cpp

# Options go in BENCH, such as BENCH="train --device cuda". R is timed after `make install-r`.
bench: install-python
	$(ENV_PYTHON) benchmarks/run.py $(BENCH)

bench-scaling: build
	cmake --build build/test --target python_core_scaling
	PYTHONPATH=$(CURDIR)/build/test/python-package/stage_scaling $(ENV_PYTHON) benchmarks/scaling.py $(BENCH)

gpu-kit: env
	scripts/gpu-kit $(ENV_DIR) gpu-kit

# Runs with the machine's own tools and the kit: no conda, R or network. Options go in CHECK.
gpu-check:
	env -u CMAKE_PREFIX_PATH -u CMAKE_GENERATOR -u CMAKE_CXX_COMPILER_LAUNCHER \
	  -u CMAKE_CUDA_COMPILER_LAUNCHER -u CUDAARCHS PATH="$(OWN_PATH)" scripts/gpu-check $(CHECK)

env: .env/.up-to-date

.env/.up-to-date: environment.yml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first))
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env \
	  $(if $(wildcard .env/conda-meta),update,create) --quiet --prefix $(ENV_DIR) --file $<
	touch $@

install-python: env
	$(ENV_PYTHON) -m pip install --quiet --no-build-isolation --no-deps -Cbuild-dir=build/wheel .

install-r: env
	R CMD INSTALL --clean R-package

# The library as shipped, the same with its kernels on fibers, and all that tests either.
build: env
	$(CONFIGURE_TESTS) -B build/test -DLEANBOOST_PYTHON=ON -DPython_EXECUTABLE=$(ENV_PYTHON)
	cmake --build build/test

r-libraries: build
	scripts/install-r-for-tests build/test build/r

test-cpp: build
	ctest --test-dir build/test --parallel $(JOBS) --output-on-failure

# Without nvcc there is no machine code to read.
test-kernels: build
	pytest -q tests/gpu
	$(if $(shell command -v nvcc),$(ENV_PYTHON) scripts/check-kernels build/test/core/libleanboost.a)

test-sanitized: env
	$(CONFIGURE_TESTS) -B build/sanitized -DLEANBOOST_CUDA=OFF -DCMAKE_CXX_FLAGS_RELEASE="$(SANITIZE)"
	cmake --build build/sanitized --target allocation_test tree_engine_test
	ASAN_OPTIONS=detect_leaks=1 build/sanitized/tests/cpp/allocation_test
	build/sanitized/tests/cpp/tree_engine_test --gtest_filter='-*Flushed*'

test-threads: env
	$(CONFIGURE_TESTS) -B build/threads -DLEANBOOST_CUDA=OFF \
	  -DCMAKE_CXX_FLAGS_RELEASE="-O1 -g1 -fsanitize=thread"
	cmake --build build/threads --target races_test
	build/threads/tests/cpp/races_test

test-long: r-libraries
	LEANBOOST_FULL_SIZE=1 build/test/tests/cpp/gpu_paths_test
	LEANBOOST_FULL_SIZE=1 PYTHONPATH=$(CURDIR)/build/test/python-package/stage \
	  pytest -q python-package/tests/test_hardship.py
	LEANBOOST_FULL_SIZE=1 R_LIBS=$(CURDIR)/build/r/shipped Rscript -e \
	  'testthat::test_dir("R-package/tests/testthat", "hardship|memory|model-object", package = "leanboost", load_package = "installed")'

fuzz: env
	cmake -S tests/fuzz -B build/fuzz -DCMAKE_CXX_COMPILER=$(FUZZ_CXX)
	cmake --build build/fuzz
	cd build/fuzz && printf '%s\n' model params xgboost lightgbm | xargs -P 2 -I NAME sh -c \
	  'nice ./NAME_fuzzer NAME_corpus -artifact_prefix=NAME- -max_total_time=$(FUZZ_SECONDS) \
	  -timeout=10 -malloc_limit_mb=64 -rss_limit_mb=1024 2>NAME.log \
	  && tail -n 1 NAME.log || { tail -n 60 NAME.log; exit 1; }'

check-installs: env
	CONDA=$(CONDA) scripts/check-installs $(INSTALLS)

# Some parts can be named, as in PEERS="versions".
check-peers: r-libraries
	CONDA=$(CONDA) scripts/check-peers $(PEERS)

check-r: env
	scripts/check-r build/check-r

# Some can be named, as in PLATFORMS="windows clang".
check-platforms: build
	cmake --build build/test --target record_fits
	CONDA=$(CONDA) scripts/check-platforms $(PLATFORMS)

cuda-wheel: env
	CONDA=$(CONDA) scripts/cuda-wheel build/cuda-wheel

test-python: build install-python
	pytest -q python-package/tests tests/compatibility
	CUDA_ON_HOST_DEVICES=2 PYTHONPATH=$(CURDIR)/build/test/python-package/stage_on_host \
	  pytest -q python-package/tests -m cuda --ignore python-package/tests/test_gpu_libraries.py

test-r: r-libraries
	R_LIBS=$(CURDIR)/build/r/on_host Rscript -e \
	  'testthat::test_dir("R-package/tests/testthat", package = "leanboost", load_package = "installed")'
	R_LIBS=$(CURDIR)/build/r/shipped CUDA_VISIBLE_DEVICES= Rscript tests/packaging/without_gpu.R
	R_LIBS=$(CURDIR)/build/r/shipped Rscript tests/compatibility/old_files.R

test-parity: r-libraries
	R_LIBS=$(CURDIR)/build/r/on_host PYTHONPATH=$(CURDIR)/build/test/python-package/stage_on_host \
	  pytest -q tests/parity tests/options tests/peers
	CUDA_VISIBLE_DEVICES= pytest -q tests/packaging

lint-format: env
	@clang-format --dry-run --Werror $(CPP_SOURCES)

lint-scripts: env
	actionlint .github/workflows/*.yml
	shellcheck $(SHELL_SCRIPTS)

lint-cpp: env
	@scripts/tidy $(filter-out %_windows.cpp,$(filter %.cpp %.cu,$(CPP_SOURCES)))

lint-python: env
	ruff check .
	ruff format --check .
	mypy

# lintr finds a package's own functions in its installed copy.
lint-r: r-libraries
	R_LIBS=$(CURDIR)/build/r/on_host Rscript scripts/lint.R

format: env
	@clang-format -i $(CPP_SOURCES)
	ruff format .

docs: build
	build/test/tests/cpp/write_parameters > docs/parameters.md

clean:
	rm -rf build
