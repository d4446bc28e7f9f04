const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("osy").get("path");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "osy" }));
  client = new LanguageClient("osy", "Osy#", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
