# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir build/conda
package:
  name: rosgate
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake ${CMAKE_ARGS} -S . -B package-build -G Ninja -DCMAKE_INSTALL_PREFIX="$PREFIX"
    - cmake --build package-build -j "$CPU_COUNT" --target rosgate
    - cmake --install package-build --strip

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
    - libzenohc 1.7.2.*
    - libcurl 8.23.*
    - jansson 2.15.*
    - simdutf 8.2.*
    - fmt 12.2.*
    - libcbor 0.10.*
    - yaml 0.2.5.*
    - expat 2.8.*
    - openssl 3.6.*
    - libjpeg-turbo 3.2.*
    - libpng 1.6.*
    - zlib 1.3.*
    - zstd 1.5.*
    - lz4-c 1.10.*
    - bzip2 1.0.*
    - libsqlite 3.54.*
    - plutovg 1.3.*
    - libmicrohttpd 1.0.*
    - font-ttf-dejavu-sans-mono 2.37.*

tests:
  - script:
      - test "$(rosgate --version)" = "rosgate $PKG_VERSION"
      - rosgate --demo call list_topics | grep -q /cmd_vel

about:
  summary: An MCP server through which an AI agent sees, diagnoses and safely drives a ROS 2 robot
  license: MIT AND Bitstream-Vera
  license_file:
    - LICENSE
    - package-build/LICENSE-DejaVu
