tunefork_test(driver_imports unit ${TUNEFORK_UV} run --no-project ${CMAKE_CURRENT_SOURCE_DIR}/test_imports.py)
