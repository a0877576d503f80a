"""Finds the packages, which pyproject.toml cannot: some folders beside bugs2c/ are installed inside it."""

from setuptools import find_namespace_packages, setup

FOLDERS = {"bugs2c": "bugs2c", "bugs2c.runtime_c": "runtime_c", "bugs2c.templates": "templates", "bugs2c.r": "r"}

packages = list(FOLDERS)
for package, folder in FOLDERS.items():
    packages += [f"{package}.{name}" for name in find_namespace_packages(folder, exclude=["*__pycache__"])]

setup(packages=packages, package_dir=FOLDERS)
