kernwright_library(corpus PUBLIC kw_model PRIVATE dep::gumbo dep::sqlite)
kernwright_embed(kw_corpus corpora.toml)
