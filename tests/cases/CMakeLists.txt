ferry_test(cases SOURCES functions_test.cc older_cards_test.cc LIBRARIES ferry)
add_dependencies(cases product)
