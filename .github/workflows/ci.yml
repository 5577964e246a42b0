name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.qt }}, ${{ matrix.versions }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", qt: pyqt6, versions: lowest-direct }
          - { os: ubuntu-latest, python: "3.12", qt: pyside6, versions: highest }
          - { os: ubuntu-latest, python: "3.13", qt: pyqt6, versions: highest }
          - { os: macos-latest, python: "3.13", qt: pyqt6, versions: highest }
          - { os: windows-latest, python: "3.13", qt: pyqt6, versions: highest }
    env:
      QT_API: ${{ matrix.qt }}
      UV_RESOLUTION: ${{ matrix.versions }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Provide OpenGL
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4
      - run: python scripts/run.py test

  release:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python scripts/run.py lint
      - run: python scripts/run.py package
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
