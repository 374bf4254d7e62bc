title: Morpho
author: The Morpho authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [downloads]
execute:
  execute_notebooks: "off"  # papermill has run them
parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]
html:
  use_multitoc_numbering: false
  extra_footer: For research and teaching. Morpho is not a medical device.
launch_buttons:
  binderhub_url: ""
sphinx:
  recursive_update: true
  config:
    # The defaults, without those that reach the network.
    extensions: [sphinx_togglebutton, sphinx_copybutton, myst_nb, jupyter_book, sphinx_comments,
      sphinx_external_toc, sphinx_design, sphinx_book_theme, sphinx.ext.autodoc, sphinx.ext.napoleon,
      morpho_utils.publish.mathml]
    html_math_renderer: mathml
    myst_update_mathjax: false
    myst_dmath_allow_digits: false
    html_context: {default_mode: auto}
    html_copy_source: false
    html_favicon: _static/icon.svg
    html_theme_options: {navbar_persistent: [], use_download_button: false}
    myst_heading_anchors: 2
    autodoc_typehints: none
    napoleon_use_ivar: true
    strip_signature_backslash: true  # or attributes lose their trailing underscore
    napoleon_use_rtype: false
