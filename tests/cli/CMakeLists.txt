ferry_test(cli-tables SOURCES csv_header_test.cc csv_rows_test.cc csv_test.cc inputs_test.cc npy_test.cc value_test.cc LIBRARIES cli-table)

ferry_test(cli-commands SOURCES commands_test.cc numpy_test.cc outputs_test.cc)
add_dependencies(cli-commands product)
target_compile_definitions(cli-commands PRIVATE FERRY_HAS_LIBDEVICE=$<BOOL:${FERRY_LIBDEVICE}>)
