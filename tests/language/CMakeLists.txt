ferry_test(language-libm SOURCES libm_test.cc LIBRARIES ferry)
ferry_test(language-lowering SOURCES lowering_test.cc)
ferry_test(language-effects SOURCES effects_test.cc LIBRARIES ferry)
ferry_embed_ir(language-effects)
