"""People's edits to pages. They are kept like a patch, and applied to the page that is built.

A page is cut into `pieces`, which are told apart by their words without formatting. Then:

1. `comparing` turns an edited file into changes to the built page's pieces;
2. `notes` stores them, in one note for each page;
3. `rebasing` keeps them in step as the sources change, with the help of `word_diff`;
4. `overlay` applies them to the built page, and `authorship` to what is searched and quoted.

`pipeline/adopting.py` and `pipeline/keeping_edits.py` run these steps in a build.
"""
