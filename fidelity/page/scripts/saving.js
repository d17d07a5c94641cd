// Saving charts and tables as files.

function download(name, href) {
  Object.assign(document.createElement("a"), { download: name, href }).click();
}

// `address` gives the URL of the file with this ending.
export function onSave(holder, address) {
  for (const button of holder.querySelectorAll("[data-save]")) {
    const end = button.dataset.save;
    button.onclick = async () => download(`${holder.dataset.name}.${end}`, await address(end));
  }
}

export function offerTables(tables) {
  for (const holder of document.querySelectorAll("[data-table]")) {
    onSave(holder, (end) => URL.createObjectURL(new Blob([tables[holder.dataset.table][end]])));
  }
}
