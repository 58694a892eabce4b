# Turns each row of a Markdown table into a definition, since three columns do not fit a terminal.

!/^\|/ { columns = 0; print; next }
/^\|[-:| ]+$/ { next }

{
    # A bar within a cell hides as \001 while the row is split.
    gsub(/\\\|/, "\001")
    gsub(/^\| *| *\|$/, "")
}

!columns { columns = split($0, heading, / *\| */); next }

{
    split($0, cell, / *\| */)
    text = columns == 2 || heading[columns] == "Meaning" ? cell[columns] : ""
    last = text == "" ? columns : columns - 1
    for (i = 2; i <= last; i++)
        if (cell[i] != "")
            text = text (text == "" ? "" : "  \n    ") heading[i] ": " cell[i]
    text = cell[1] (text == "" ? "" : "\n: " text)
    gsub(/\001/, "|", text)
    print text "\n"
}
