name: Build and test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    name: Every test, the sanitizers and the linters
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: bash .ci/run

  # cibuildwheel tests each wheel. Its settings are in pyproject.toml.
  wheels:
    name: Wheels on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install "cibuildwheel~=4.4"
      - run: cibuildwheel
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  visual-studio:
    name: From source with ${{ matrix.compiler }}
    runs-on: windows-2022
    strategy:
      fail-fast: false
      matrix:
        include:
          - { compiler: MSVC, toolset: v143 }
          - { compiler: clang-cl, toolset: ClangCL }
    env:
      CMAKE_GENERATOR: Visual Studio 17 2022
      CMAKE_GENERATOR_TOOLSET: ${{ matrix.toolset }}
      SKBUILD_BUILD_DIR: build/release
      SKBUILD_CMAKE_DEFINE: AFFINITYPROP_TESTS=ON
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install ".[test]"
      - run: ctest --test-dir build/release --build-config Release --verbose --no-tests=error
      - run: pytest -k "not installed_cmake_target"
