# What building rosgate needs. The tools for testing it are in tests/environment.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=14
  - gxx=14
  - cmake=4.4
  - ninja=1.13
  - pkg-config=0.29
  - libzenohc=1.7.2
  - libcurl=8.23
  - jansson=2.15
  - simdutf=8.2
  - fmt=12.2
  - libcbor=0.10
  - yaml=0.2.5
  - expat=2.8
  - zstd=1.5
  - lz4-c=1.10
  - bzip2=1.0
  - libsqlite=3.54
  - openssl=3.6
  - libjpeg-turbo=3.2
  - libpng=1.6
  - zlib=1.3
  - plutovg=1.3
  - libmicrohttpd=1.0
  - font-ttf-dejavu-sans-mono=2.37
  - cmocka=2.0
