# conda env create -f environment.yml && conda activate feature-learning
# jupyter lab chapters/01-tour.ipynb
name: feature-learning
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu
  - numpy
  - scipy
  - pandas
  - matplotlib-base
  - ipywidgets
  - psutil
  - tqdm
  - joblib
  - filelock
  - cloudpickle
  - lazy-loader
  - jupyter-book>=1.0.4,<2
  - sphinx-book-theme=1.2.0
  - jupyterlab
  - nbval
  - make
  - pip
  - pip:
      - -e .[dev]
