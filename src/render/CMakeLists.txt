kernwright_library(render PUBLIC kw_corpus kw_emulate kw_eval kw_gemm kw_reference)
foreach(file page.css elements.js charts.js emulation.js table.js report.js views.js)
  kernwright_embed(kw_render html/${file})
endforeach()
