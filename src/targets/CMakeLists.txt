kernwright_library(targets PUBLIC kw_model)
kernwright_embed_package(kw_targets ${PROJECT_SOURCE_DIR}/python/kernwright_runner)
kernwright_embed(kw_targets ${PROJECT_SOURCE_DIR}/python/kernwright/_modal_bridge.py)
