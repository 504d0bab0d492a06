# conda-forge's TensorFlow lags PyPI's, so only Python comes from there. Run from the project's root.
name: wmlib
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[lab,test]
