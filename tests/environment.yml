# The tools that test and lint rosgate. Python libraries are in requirements.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - nodejs=24
  - clang=22
  - clangxx=22
  - clang-tools=22
  - compiler-rt=22
